import type { Environment } from './environment.ts';

export interface DatabaseOptions {
  readonly dataDir: string;
  /** Bytes of state to keep in memory. */
  readonly memory?: number;
  readonly environment?: Partial<Environment>;
  /** The most rows that a source passes on at once. Results never depend on it, nor on `optimize`. */
  readonly batchRows?: number;
  readonly optimize?: boolean;
}
