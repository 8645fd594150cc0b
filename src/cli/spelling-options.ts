import type { Command } from "commander";

/** The options that settle what a file leaves ambiguous. */
export const addSpellingOptions = (command: Command) =>
  command
    .optionsGroup("Reading the file:")
    .option("--timezone <zone>", "the zone of dates and times that carry none, such as Europe/Brussels")
    .option("--date-order <order>", "dmy or mdy, for dates such as 01/02/2026")
    .option("--decimal-mark <mark>", '"." or ",", for numbers such as 1,234')
    .option("--list-separator <mark>", "what divides the items of a list in one cell")
    .option("--delimiter <mark>", "what divides the cells of a CSV row")
    .option("--encoding <name>", "for text that is not UTF-8, such as windows-1252 or utf-16le")
    .option("--sheet <name>", "the sheet of a workbook");
