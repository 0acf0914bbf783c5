import { logged } from '../lib/logged';
import { workflowHandler } from '../lib/operations/lifecycle/step';
import { stopWorkflow } from '../statemachines/stop';

export const handler = logged(workflowHandler(stopWorkflow));
