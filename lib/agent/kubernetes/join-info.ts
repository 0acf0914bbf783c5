import { X509Certificate } from 'node:crypto';
import { keys } from '../../protocol/layout';
import type { JoinInfo } from '../../protocol/reports';
import { sha256 } from '../../sha256';
import type { AgentContext, MachineContext } from '../base/context';
import { paths } from '../base/paths';

const KEPT = `${paths.state}/join.json`;

export function caCertHash(certificate: string): string {
  return `sha256:${sha256(new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' }))}`;
}

export function readJoinInfo({ bucket, config }: MachineContext): Promise<JoinInfo | undefined> {
  return bucket.readJson(keys.join(config.cluster.id));
}

/** What this worker last acted on. */
export function keptJoinInfo({ files }: AgentContext): Promise<JoinInfo | undefined> {
  return files.json(KEPT);
}

export function keepJoinInfo({ files }: AgentContext, info: JoinInfo): Promise<void> {
  return files.write(KEPT, JSON.stringify(info));
}
