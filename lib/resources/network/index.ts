import type { Resource } from '../shared/resource';
import { internetGateway } from './internet-gateway';
import { natAddress } from './nat-address';
import { natGateway } from './nat-gateway';
import { route } from './route';
import { routeTable } from './route-table';
import { s3Endpoint } from './s3-endpoint';
import { securityGroup } from './security-group';
import { securityRules } from './security-rules';
import { subnet } from './subnet';
import { subnetTag } from './subnet-tag';
import { vpc } from './vpc';

export const networkResources: Resource[] = [
  vpc,
  subnet,
  subnetTag,
  internetGateway,
  natAddress,
  natGateway,
  routeTable,
  route,
  s3Endpoint,
  securityGroup,
  securityRules,
];

/** Those of them that say where traffic may go. No gateway or load balancer needs them in order to be made. */
export const trafficResources: Resource[] = [routeTable, route, s3Endpoint, securityRules];

/** Those of them that can be deleted while machines still run. */
export const egressResources: Resource[] = [route, s3Endpoint, natGateway, natAddress];
