import type { ComponentProps } from "preact";
import { isCatalogueSubject } from "../../../records/document.ts";
import { Differences } from "../../components/differences.tsx";

const DECIDES_STATUS = /^(status|application_window\.(opens_at|closes_at|deadlines))$/;

/** The differences that an edit will make. The status that results is the clock's to decide, so none is promised. */
export function PlannedChanges(props: ComponentProps<typeof Differences>) {
  const { subject, changes } = props;
  return (
    <>
      <Differences {...props} />
      {isCatalogueSubject(subject) && changes.some(({ field }) => DECIDES_STATUS.test(field)) && (
        <p>Its status follows its dates, so it may open or close with this.</p>
      )}
    </>
  );
}
