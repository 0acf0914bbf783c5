import { logged } from '../lib/logged';
import { workflowHandler } from '../lib/operations/lifecycle/step';
import { applyWorkflow } from '../statemachines/apply';

export const handler = logged(workflowHandler(applyWorkflow));
