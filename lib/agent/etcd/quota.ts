import type { ComponentSettings } from '../../protocol/component-settings';
import { MIB } from '../../protocol/etcd-space';
import { keys } from '../../protocol/layout';
import { DEFAULT_ETCD_QUOTA_MIB } from '../../spec/values/limits';
import { readRecord } from '../../store/bucket/records';
import type { MachineContext } from '../base/context';

/** The spec's quota, which is what a restore has to fit into. */
export async function wantedQuotaBytes({ bucket, config }: MachineContext): Promise<number> {
  const wanted = await readRecord<Partial<ComponentSettings>>(bucket, keys.componentSettings(config.cluster.id));
  return (wanted?.values?.etcdQuotaMiB ?? DEFAULT_ETCD_QUOTA_MIB) * MIB;
}
