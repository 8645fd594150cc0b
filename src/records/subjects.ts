import { invalid } from "../errors.ts";
import { CATALOGUE_SUBJECTS, type CatalogueSubjectName, isCatalogueSubject } from "./document.ts";
import { notice } from "./notice.ts";
import type { CatalogueSubject } from "./subject.ts";
import { subsidy } from "./subsidy.ts";

export const catalogueSubjects: Record<CatalogueSubjectName, CatalogueSubject> = { subsidy, notice };

export function catalogueSubject(name: string): CatalogueSubject {
  if (isCatalogueSubject(name)) return catalogueSubjects[name];
  throw invalid(`Unknown subject ${JSON.stringify(name)}. Use ${CATALOGUE_SUBJECTS.join(" or ")}.`);
}

/** Undefined for a tracked table too. */
export const topicTreeOf = (name: string) => (isCatalogueSubject(name) ? catalogueSubjects[name].topicTree : undefined);
