import { healthOf } from '../../inspect/record/health';
import { requireCluster } from '../../inspect/record/refusal';
import { isAsleep } from '../../inspect/record/sleep';
import { validateCluster } from '../../inspect/validation';
import { validateStopped } from '../../inspect/validation/stopped';
import { log } from '../../log';
import { checkedFields, findsBackupFault, storeCheck } from '../../operations/lifecycle/store-check';
import { listGroups } from '../../resources/compute/instances';
import { findCluster, newestBackupTime } from '../lookups';
import type { Handler } from '../request';

/** The result is stored, as a sweep's is, so that no other view contradicts it. */
export const getValidation: Handler<'getValidation'> = async ({ params }) => {
  const record = await findCluster(params.name);
  if (isAsleep(record)) return { ...(await validateStopped(record)), phase: record.phase, health: healthOf(record) };
  const validation = await validateCluster(record);
  if (!findsBackupFault(validation)) validation.newestBackupAt ??= await newestBackupTime(record);
  await storeCheck(record, validation, { thorough: true }).catch((error: unknown) =>
    log.warn('The validation was not stored', { cluster: record.name, error }),
  );
  const checked = { ...record, ...checkedFields(record, validation, true) };
  return { ...validation, phase: checked.phase, health: healthOf(checked) };
};

export const listMachines: Handler<'listMachines'> = async ({ params }) => {
  const groups = await listGroups([(await requireCluster(params.name)).id]);
  const items = groups.flatMap(({ name, instances }) =>
    instances.map(({ id, zone, lifecycleState }) => ({ instanceId: id, group: name, zone, state: lifecycleState })),
  );
  return { items };
};
