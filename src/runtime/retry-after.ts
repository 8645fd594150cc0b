/** The wait that a `Retry-After` header asks for, in seconds or by a date. 0 if it is missing or unreadable. */
export function retryAfterMs(header: string | null | undefined): number {
  const asked = header ?? "";
  return Math.max(0, (/^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now()) || 0);
}
