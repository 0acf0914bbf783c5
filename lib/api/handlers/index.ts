import type { Handler } from '../request';
import type { RouteName } from '../routes';
import * as backups from './backups';
import * as clusters from './clusters';
import * as commands from './commands';
import { diagnoseCluster } from './diagnosis';
import { exportTerraform } from './exports';
import * as operations from './operations';
import * as plans from './plans';
import * as rollouts from './rollouts';
import * as stack from './stack';
import * as status from './status';
import { putUpload } from './uploads';

export type Served = Exclude<RouteName, 'createCredential'>;

/** Each handler has the name of its route. */
export const handlers: { [Name in Served]: Handler<Name> } = {
  ...backups,
  ...clusters,
  ...commands,
  ...operations,
  ...plans,
  ...rollouts,
  ...stack,
  ...status,
  exportTerraform,
  diagnoseCluster,
  putUpload,
};
