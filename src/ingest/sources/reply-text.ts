const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\dNI][-+.\w]*/g;
const WELL_FORMED = /^"|^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d+)?$/i;

/** Find a Tender has sent numbers such as `000`. One that JavaScript cannot read either becomes null. */
export const repairNumbers = (text: string) =>
  /^\s*[{[]/.test(text)
    ? text.replace(STRING_OR_NUMBER, (token) => (WELL_FORMED.test(token) ? token : JSON.stringify(+token)))
    : text;

export function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(repairNumbers(text));
  }
}
