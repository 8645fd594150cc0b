import { useEffect, useState } from "preact/hooks";
import { type Endpoint, type Operation, request, type TidemarkError } from "../client/index.ts";

const KEY_ITEM = "tidemark.key";

/** The key lasts as long as the tab, and never enters a URL. */
export const savedKey = () => sessionStorage.getItem(KEY_ITEM) ?? "";
export const saveKey = (key: string) => sessionStorage.setItem(KEY_ITEM, key.trim());

export const endpoint = (signal?: AbortSignal): Endpoint => ({ url: "graphql", key: savedKey(), signal });

export interface Answer<Data> {
  /** The last answer stays while the next one loads. */
  data?: Data;
  error?: TidemarkError;
  isLoading: boolean;
  retry(): void;
}

/** Runs `load` whenever `inputs` change, and drops the answers that they have overtaken. */
export function useAnswer<Data>(load: (from: Endpoint) => Promise<Data>, inputs: unknown): Answer<Data> {
  const [attempt, setAttempt] = useState(0);
  const asked = JSON.stringify([inputs, attempt]);
  const [last, setLast] = useState<{ asked?: string; data?: Data; error?: TidemarkError }>({});
  useEffect(() => {
    const controller = new AbortController();
    load(endpoint(controller.signal))
      .then(
        (data) => ({ data }),
        (error) => ({ error }),
      )
      .then((outcome) => controller.signal.aborted || setLast({ asked, ...outcome }));
    return () => controller.abort();
  }, [asked]);
  const isLoading = last.asked !== asked;
  return {
    data: last.data,
    error: isLoading ? undefined : last.error,
    isLoading,
    retry: () => setAttempt(attempt + 1),
  };
}

export const useQuery = <Result, Variables>(operation: Operation<Result, Variables>, variables: NoInfer<Variables>) =>
  useAnswer((from) => request(from, operation, variables), [String(operation), variables]);
