import { drainStage } from '../lib/stages/drain';
import { releaseInstanceStage } from '../lib/stages/release-instance';
import { removeNode } from '../lib/stages/remove-node';
import type { RetireStage } from '../lib/stages/shared/retirement';

/** Sees one instance out of its cluster, after a scale-in, a Spot interruption or its loss. It takes no lease. */
export const retireWorkflow: RetireStage[] = [drainStage, releaseInstanceStage, removeNode];
