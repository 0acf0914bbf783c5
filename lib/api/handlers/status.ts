import { requireCluster } from '../../inspect/record/refusal';
import { validateCluster } from '../../inspect/validation';
import { listGroups } from '../../resources/compute/instances';
import type { Handler } from '../request';

export const getValidation: Handler<'getValidation'> = async ({ params }) =>
  validateCluster(await requireCluster(params.name));

export const listMachines: Handler<'listMachines'> = async ({ params }) => {
  const groups = await listGroups([(await requireCluster(params.name)).id]);
  const items = groups.flatMap(({ name, instances }) =>
    instances.map(({ id, zone, lifecycleState }) => ({ instanceId: id, group: name, zone, state: lifecycleState })),
  );
  return { items };
};
