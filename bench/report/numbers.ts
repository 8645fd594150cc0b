const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const short = (value: number) => rounded.format(value);

export const counted = (count: number, things: string) => `${count.toLocaleString("en")} ${things}`;
