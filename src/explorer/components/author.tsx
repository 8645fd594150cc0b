/** Who wrote a version and why, which only an admin is told. */
export const Author = ({ actor, reason }: { actor?: string | null; reason?: string | null }) =>
  actor || reason ? (
    <span class="author">
      {actor && (
        <>
          By <strong>{actor}</strong>
        </>
      )}
      {reason && <> “{reason}”</>}
    </span>
  ) : null;
