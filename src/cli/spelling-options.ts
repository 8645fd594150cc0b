import type { Command } from "commander";
import { repeated } from "./options.ts";

/** The options that settle what a file leaves ambiguous. */
export const addSpellingOptions = (command: Command) =>
  command
    .optionsGroup("Reading the file:")
    .option("--timezone <zone>", "the zone of dates and times that carry none, such as Europe/Brussels")
    .option("--date-order <order>", "dmy, mdy or ymd, for dates such as 01/02/2026")
    .option("--midnight <meaning>", "day if a time of 00:00 stands for its whole day, or exact")
    .option("--language <code>", "the language of month names that differ between languages, such as pl")
    .option("--decimal-mark <mark>", '"." or ",", for numbers such as 1,234')
    .option("--list-separator <mark>", "what divides the items of a list in one cell")
    .option("--delimiter <mark>", "what divides the cells of a CSV row")
    .option("--encoding <name>", "for text that is not UTF-8, such as windows-1252 or utf-16le")
    .option("--sheet <name>", "the sheet of a workbook")
    .option("--records <path>", "where a JSON file holds its records, such as result.calls");

/** The options that say which column fills which field. */
export const addColumnOptions = (command: Command) =>
  command
    .optionsGroup("Placing columns (each may be repeated):")
    .option("--column <column=field>", 'a column or JSON path and its field, such as "Due date=closes_at"', repeated)
    .option("--set <field=value>", "a value for records whose columns give none, such as currency=USD", repeated)
    .option(
      "--translate <field:word=value>",
      "what a word means, such as status:active=open; * matches any text",
      repeated,
    )
    .option("--timezone-of <field=zone>", "the zone of one field's times, such as opens_at=UTC", repeated);
