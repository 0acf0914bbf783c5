import { logged } from '../lib/logged';
import { runStep, type StepEvent, type StepState } from '../lib/operations/lifecycle/step';
import { restorePlan } from '../lib/stages/new-generation';

export const handler = logged((event: StepEvent<StepState>) => runStep(restorePlan, event));
