import { logged } from '../lib/logged';
import { retireHandler } from '../lib/operations/lifecycle/retire';
import { retireWorkflow } from '../statemachines/retire';

export const handler = logged(retireHandler(retireWorkflow));
