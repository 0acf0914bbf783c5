// What the workflows left in the bucket for this machine.
import { Failure } from '../../failure';
import { keys } from '../../protocol/layout';
import type { ControlPlaneSettings, MachineConfig, MachineSeed, Pki } from '../../protocol/machine-config';
import { sha256 } from '../../sha256';
import type { Bucket } from '../../store/bucket/bucket';
import type { MachineContext } from './context';
import { NotReady } from './errors';
import type { Files } from './files';
import { paths } from './paths';

export type ControlPlaneConfig = NonNullable<MachineConfig['controlPlane']>;

/** Read once and kept, since a machine's configuration never changes. */
export async function loadConfig(bootParams: MachineSeed, bucket: Bucket, files: Files): Promise<MachineConfig> {
  const copy = `${paths.state}/config.json`;
  const kept = await files.json<MachineConfig>(copy);
  if (kept) return kept;

  const url = `s3://${bucket.name}/${bootParams.configKey}`;
  const object = await bucket.read(bootParams.configKey);
  if (!object) throw new NotReady(`${url} does not exist`);
  if (sha256(object.body) !== bootParams.configSha256) {
    throw new Failure(
      'ChecksumMismatch',
      `${url} is not the configuration that user data names.`,
      'Run `slipway apply`.',
    );
  }
  const config = JSON.parse(object.body.toString()) as MachineConfig;
  config.cluster.mirror ??= bootParams.mirror;
  await files.write(copy, JSON.stringify(config));
  return config;
}

export async function required<T>({ bucket }: MachineContext, key: string): Promise<T> {
  const value = await bucket.readJson<T>(key);
  if (!value) throw new NotReady(`s3://${bucket.name}/${key} does not exist`);
  return value;
}

export function readSettings(agent: MachineContext): Promise<ControlPlaneSettings> {
  return required(agent, keys.settings(agent.config.cluster.id));
}

/** A member that boots while a restore has stopped the others must not serve in their place. */
export async function settingsToBootIn(agent: MachineContext): Promise<ControlPlaneSettings> {
  const settings = await readSettings(agent);
  if (settings.stoppedForRestore) throw new NotReady('a restore has stopped the members');
  return settings;
}

export function readPki(agent: MachineContext): Promise<Pki> {
  return required(agent, keys.pki(agent.config.cluster.id));
}

export function controlPlaneOf(config: MachineConfig): ControlPlaneConfig {
  if (config.controlPlane) return config.controlPlane;
  throw new Failure('NotAMember', `A worker of ${config.group} cannot do this.`, 'Ask a control-plane member.');
}

export function memberName({ config }: MachineContext): string {
  return controlPlaneOf(config).member.name;
}
