import { exportTerraform as terraformOf } from '../../export';
import { stackSettings } from '../../stack-settings';
import { getCluster } from '../../store/table/clusters';
import type { Handler } from '../request';

export const exportTerraform: Handler<'exportTerraform'> = async ({ params: { name }, body, requester: { caller } }) =>
  terraformOf({ cluster: body, record: await getCluster(name), stack: stackSettings(), caller });
