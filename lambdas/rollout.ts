import { logged } from '../lib/logged';
import { runRolloutState } from '../lib/operations/rollout/steps';

export const handler = logged(runRolloutState);
