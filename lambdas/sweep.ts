import { logged } from '../lib/logged';
import { runSweepState } from '../lib/operations/sweep/steps';

export const handler = logged(runSweepState);
