import { logged } from '../lib/logged';
import { runSweepStep } from '../lib/operations/sweep/steps';

export const handler = logged(runSweepStep);
