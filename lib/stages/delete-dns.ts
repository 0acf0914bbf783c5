import type { Stage } from '../engine/task';
import { dnsResources } from '../resources/dns';
import { deleteStage } from './shared/delete-stage';

export const deleteDns: Stage = deleteStage('Delete DNS', dnsResources);
