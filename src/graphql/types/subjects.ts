import type { OutputType } from "@pothos/core";
import type { CatalogueSubjectName } from "../../records/document.ts";
import type { Builder, Types } from "../builder.ts";
import { noticeTypes } from "./notice.ts";
import { subsidyTypes } from "./subsidy.ts";

type DefineTypes = (builder: Builder) => Record<"record" | "version", OutputType<Types>>;

export const subjectTypes: Record<CatalogueSubjectName, DefineTypes> = {
  subsidy: subsidyTypes,
  notice: noticeTypes,
};
