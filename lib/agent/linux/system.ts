import type { Files } from '../base/files';
import type { RunOptions } from '../base/program';

/** A real machine's files and programs. */
export interface System {
  files: Files;
  architecture: 'amd64' | 'arm64';
  run(program: string, args: string[], options?: RunOptions): Promise<string>;
}

export const BIN = '/usr/local/bin';
export const CREDENTIAL_PROVIDERS = '/usr/local/libexec/kubernetes';
export const CREDENTIAL_PROVIDER_CONFIG = '/etc/kubernetes/credential-providers.yaml';
