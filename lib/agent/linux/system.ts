import type { Architecture } from '../../protocol/artifacts';
import type { Bucket } from '../../store/bucket/bucket';
import type { Files } from '../base/files';
import type { WayOut } from '../base/host';
import type { RunOptions } from '../base/program';

export { BIN, CREDENTIAL_PROVIDERS } from '../../protocol/artifacts';

/** A real machine's files and programs. */
export interface System {
  files: Files;
  architecture: Architecture;
  run(program: string, args: string[], options?: RunOptions): Promise<string>;
  /** Where makers' files are staged. A machine that has a mirror has neither this nor `wayOut`. */
  staged?: Bucket;
  wayOut?: WayOut;
}

export const CREDENTIAL_PROVIDER_CONFIG = '/etc/kubernetes/credential-providers.yaml';
