declare module "pooldeck-wasm" {
  export default function start(options: { module_or_path: string }): Promise<unknown>;
}

declare const FIRST_WASM: string;
declare const LATER_WASM: string;
