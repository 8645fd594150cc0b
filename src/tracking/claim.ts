/** How an `access` rule names a claim. Apart from the rule's schema, so that the command line starts without Zod. */
export const CLAIM = /^claims\.[^\0]+$/;
