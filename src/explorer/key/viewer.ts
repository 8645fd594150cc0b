import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ViewerQuery } from "../generated/graphql.ts";

export type Viewer = ViewerQuery["viewer"] & { hasTables: boolean };

export const ViewerContext = createContext<Viewer>(undefined as never);

/** The caller's rights. No screen is drawn until they are known. */
export const useViewer = () => useContext(ViewerContext);

export const isAdmin = ({ plan }: Viewer) => plan === "admin";

const FEATURES: Record<string, string> = {
  search: "search",
  change_feed: "the live feed with large downloads",
  history: "history",
  as_of: "past dates",
};

export const featureText = (feature: string) => FEATURES[feature] ?? feature;
