import type { Resource } from '../shared/resource';
import { externalRecord } from './external-record';
import { dnsRecord } from './record';
import { zoneAssociation } from './zone-association';

export const dnsResources: Resource[] = [dnsRecord, externalRecord, zoneAssociation];
