import { logged } from '../lib/logged';
import { runStep, type StepEvent, type StepState } from '../lib/operations/lifecycle/step';
import { applyPlan } from '../lib/stages/preflight';

export const handler = logged((event: StepEvent<StepState>) => runStep(applyPlan, event));
