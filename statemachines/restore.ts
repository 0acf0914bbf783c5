import type { Flow } from '../lib/engine/workflow';
import { checkBackup } from '../lib/stages/check-backup/for-restore';
import { defragmentStage } from '../lib/stages/defragment';
import { drillStage } from '../lib/stages/drill';
import { firstEtcdSnapshot } from '../lib/stages/first-etcd-snapshot';
import { newGeneration } from '../lib/stages/new-generation';
import { safetySnapshot } from '../lib/stages/safety-snapshot';
import { stopMembers } from '../lib/stages/stop-members';
import { validate } from '../lib/stages/validate';
import { converge } from './shared/converge';

/** Restores etcd from a backup. A drill and a defrag also run here, and each ends after its own stage. */
export const restoreWorkflow: Flow = [
  drillStage,
  defragmentStage,
  checkBackup,
  safetySnapshot,
  newGeneration,
  stopMembers,
  converge,
  firstEtcdSnapshot,
  validate,
];
