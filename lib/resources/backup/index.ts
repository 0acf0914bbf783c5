import type { Resource } from '../shared/resource';
import { backupStore } from './backup-store';

export const backupResources: Resource[] = [backupStore];
