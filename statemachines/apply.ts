import type { Flow } from '../lib/engine/workflow';
import { autoRepairStage } from '../lib/stages/auto-repair';
import { checkSourceBackup } from '../lib/stages/check-backup/for-create';
import { firstEtcdSnapshot } from '../lib/stages/first-etcd-snapshot';
import { preflight } from '../lib/stages/preflight';
import { prune } from '../lib/stages/prune';
import { rollControlPlane } from '../lib/stages/roll-control-plane';
import { rollWorkers } from '../lib/stages/roll-workers';
import { dropOldKeys } from '../lib/stages/rotation/drop-old-keys';
import { signWithNewKeys } from '../lib/stages/rotation/sign-with-new-keys';
import { stageDownloads } from '../lib/stages/stage-downloads';
import { validate } from '../lib/stages/validate';
import { converge } from './shared/converge';

/** Creates, resumes, updates, rolls, repairs and starts a cluster, and rotates its keys. A stage with nothing to do is skipped. */
export const applyWorkflow: Flow = [
  preflight,
  autoRepairStage,
  checkSourceBackup,
  converge,
  rollControlPlane,
  stageDownloads,
  signWithNewKeys,
  rollWorkers,
  dropOldKeys,
  prune,
  firstEtcdSnapshot,
  validate,
];
