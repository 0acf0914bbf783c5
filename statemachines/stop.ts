import type { Flow } from '../lib/engine/workflow';
import { checkStop } from '../lib/stages/stop/check';
import { removeGateways } from '../lib/stages/stop/gateways';
import { lastBackupBeforeStop } from '../lib/stages/stop/last-backup';
import { stopControlPlane } from '../lib/stages/stop/members';
import { stopWorkers } from '../lib/stages/stop/workers';

/** Ends a cluster's machines and NAT gateways. Apply starts it again. */
export const stopWorkflow: Flow = [checkStop, stopWorkers, lastBackupBeforeStop, stopControlPlane, removeGateways];
