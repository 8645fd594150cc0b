// What bundle.ts lets a module import, beside other modules.
declare module "*.css";
declare module "*.tsv" {
  const text: string;
  export default text;
}
