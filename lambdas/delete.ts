import { logged } from '../lib/logged';
import { runStep, type StepEvent, type StepState } from '../lib/operations/lifecycle/step';
import { deletePlan } from '../lib/stages/nothing-left';

export const handler = logged((event: StepEvent<StepState>) => runStep(deletePlan, event));
