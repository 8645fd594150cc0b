/** The wait that a `Retry-After` header asks for, in seconds or by a date. 0 if it is missing or unreadable. */
export function retryAfterMs(header: string | null | undefined): number {
  const asked = header?.trim() ?? "";
  if (/^\d+(\.\d+)?$/.test(asked)) return Number(asked) * 1000;
  // HTTP's asctime form ends in its year, and is in GMT without saying so.
  return Math.max(0, Date.parse(asked.replace(/:\d\d \d{4}$/, "$& GMT")) - Date.now() || 0);
}
