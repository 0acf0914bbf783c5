import type { Stage } from '../engine/task';
import { dnsResources } from '../resources/dns';
import { ensureStage } from './shared/resource-tasks';

export const dns: Stage = ensureStage('DNS', dnsResources);
