import type { CatalogueSubjectName } from "../records/document.ts";
import { noticeTypes } from "./notice.ts";
import type { recordTypes } from "./record.ts";
import { subsidyTypes } from "./subsidy.ts";

export const subjectTypes: Record<CatalogueSubjectName, ReturnType<typeof recordTypes>> = {
  subsidy: subsidyTypes,
  notice: noticeTypes,
};
