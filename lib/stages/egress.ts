import type { Stage } from '../engine/task';
import { natGateway } from '../resources/network/nat-gateway';
import { route } from '../resources/network/route';
import { isEgress } from './shared/egress';
import { ensureStage } from './shared/resource-tasks';

export const egress: Stage = ensureStage('Egress', [natGateway, route], isEgress);
