const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\dNI][-+.\w]*/g;

/** Find a Tender has sent numbers such as `000`. One that JavaScript cannot read either becomes null. */
export function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!/^\s*[{[]/.test(text)) throw error;
    return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : JSON.stringify(+token))));
  }
}
