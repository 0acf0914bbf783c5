// The flags with which `create`, `apply` and `plan` override a spec's `lifecycle`.
import { Option } from 'commander';
import type { ClusterSpec } from '../spec/schema';
import { duration, type SpecSource } from './options';
import type { Session } from './session';
import type { SpecFile } from './spec-file';

export interface SpecFlags extends SpecSource {
  /** Send it as the query's `ttl` too, so that it outlasts a later spec that has none. */
  ttl?: string;
  onFailure?: ClusterSpec['lifecycle']['onFailure'];
}

export const ttlOption = (): Option =>
  new Option(
    '--ttl <duration>',
    'delete the cluster this long after its creation, or `none`; it stays until a spec or --ttl changes it',
  ).argParser((text) => (text === 'none' ? text : duration(text)));

export const onFailureOption = (): Option =>
  new Option('--on-failure <action>', 'if it fails before it is ever ready').choices(['keep', 'delete']);

export async function readSpecWithFlags(session: Session, flags: SpecFlags): Promise<SpecFile> {
  const { ttl, onFailure } = flags;
  const { checkedSpec, readSpecFile } = await import('./spec-file');
  const file = await readSpecFile(flags, session.output);
  if (!ttl && !onFailure) return file;
  Object.assign(file.cluster.spec.lifecycle, ttl && { ttl: ttl === 'none' ? null : ttl }, onFailure && { onFailure });
  return { ...file, cluster: checkedSpec(JSON.stringify(file.cluster), 'With its options, the spec') };
}
