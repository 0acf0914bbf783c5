// Chooses the hosted zone and the API's name, once, and checks that the name is free.
import { type HostedZone, ListHostedZonesCommand } from '@aws-sdk/client-route-53';
import { emptyAnswer } from '../../aws/errors';
import { route53 } from '../../aws/route53';
import { describeWithdrawn, isZoneAllowed, withdrawnZones } from '../../resources/dns/allowed-zones';
import { isOurs } from '../../resources/dns/ownership';
import { addressRecords, bareId, bareName, describeRecord, getZone } from '../../resources/dns/route53';
import { allPages } from '../../resources/shared/pages';
import { EXTERNAL_DNS_ADDON, usesEntry } from '../../spec/catalogue';
import { isZoneId } from '../../spec/values/terms';
import type { ResolvedNetwork } from '../../store/table/records';
import { tryCheck } from './findings';
import { notAllowed } from './machines-rules';
import type { Findings, PreflightInput } from './types';

interface Zone {
  id: string;
  name: string;
  private: boolean;
}

const MAX_NAME = 253;

function isWithin(name: string, zone: string): boolean {
  return `.${name}`.endsWith(`.${zone}`);
}

function apiName({ name, spec }: PreflightInput, zone?: string): string {
  return spec.dns.name ?? (!zone || isWithin(name, zone) ? `api.${name}` : `api.${name}.${zone}`);
}

function zoneOf({ Id, Name, Config }: HostedZone): Zone {
  return { id: bareId(Id), name: bareName(Name), private: Config?.PrivateZone ?? false };
}

async function seenFrom(vpcId: string, zones: Zone[]): Promise<Zone[]> {
  const seen: Zone[] = [];
  for (const zone of zones) {
    if ((await getZone(zone.id))?.VPCs?.some(({ VPCId }) => VPCId === vpcId)) seen.push(zone);
  }
  return seen;
}

/** The zone, or what is wrong. */
async function zoneById({ spec, stack }: PreflightInput, id: string): Promise<Zone | string> {
  if (!isZoneAllowed(stack, id)) return notAllowed(stack, 'zones', `the hosted zone ${id}`);
  const reply = await getZone(id);
  if (!reply?.HostedZone) return `there is no hosted zone ${id}`;
  const zone = zoneOf(reply.HostedZone);
  const { vpcId } = spec.network;
  if (spec.dns.private && !zone.private) return `${id} (${zone.name}) is a public zone, and spec.dns.private is true`;
  if (zone.private && vpcId && !reply.VPCs?.some(({ VPCId }) => VPCId === vpcId)) {
    return `the private zone ${id} (${zone.name}) is not associated with ${vpcId}`;
  }
  return zone;
}

async function zoneByName(input: PreflightInput): Promise<Zone | string> {
  const { dns, network } = input.spec;
  const name = dns.name ?? input.name;
  const all = await allPages(async (Marker) => {
    const reply = await route53().send(new ListHostedZonesCommand({ Marker }));
    if (reply.IsTruncated === undefined) throw emptyAnswer('ListHostedZones');
    return { items: reply.HostedZones?.map(zoneOf), next: reply.IsTruncated ? reply.NextMarker : undefined };
  });
  const named = all.filter((zone) => (dns.zone ? zone.name === dns.zone : isWithin(name, zone.name)));
  const visible = named.filter((zone) => zone.private === dns.private);
  const allowed = visible.filter(({ id }) => isZoneAllowed(input.stack, id));
  const earlier = allowed.find(({ id }) => id === input.resolved?.dns?.zoneId);
  if (earlier) return earlier;

  const fitting = dns.private && network.vpcId ? await seenFrom(network.vpcId, allowed) : allowed;
  const longest = Math.max(...fitting.map((zone) => zone.name.length));
  // A record in a parent zone would be hidden by the closer one.
  const closer = visible.find((zone) => !allowed.includes(zone) && zone.name.length > longest);
  if (closer) return notAllowed(input.stack, 'zones', `the hosted zone ${closer.id} (${closer.name})`);
  const [best, ...rivals] = fitting.filter((zone) => zone.name.length === longest);
  const kind = dns.private ? 'private' : 'public';
  const ids = (zones: Zone[]): string => zones.map(({ id }) => id).join(', ');
  if (best && rivals.length)
    return `more than one ${kind} zone is named ${best.name}: give the id of one (${ids([best, ...rivals])})`;
  if (best) return best;
  if (visible.length) return `no private zone that fits (${ids(visible)}) is associated with ${network.vpcId}`;
  const other = named.length ? `; ${ids(named)} would fit with spec.dns.private: ${!dns.private}` : '';
  return `there is no ${kind} hosted zone ${dns.zone ? `named ${dns.zone}` : `that ${name} ends in`}${other}`;
}

export async function resolveDns(input: PreflightInput, findings: Findings): Promise<ResolvedNetwork['dns']> {
  const { dns } = input.spec;
  const report = (field: string, message: string): undefined =>
    void findings.problems.push({ path: `spec.dns.${field}`, message });
  const withdrawn = withdrawnZones(input.stack, input);
  for (const zoneId of withdrawn) report('zone', describeWithdrawn(zoneId));
  if (dns.provider === 'none' || withdrawn.length > 0) return undefined;

  const zone =
    dns.provider === 'external'
      ? undefined
      : await (dns.zone && isZoneId(dns.zone) ? zoneById(input, dns.zone) : zoneByName(input));
  if (typeof zone === 'string') return report('zone', zone);
  const name = apiName(input, zone?.name ?? dns.zone);
  if (name.length > MAX_NAME)
    return report('name', `${name} is longer than ${MAX_NAME} characters: give a shorter name`);
  if (!zone) {
    const hasDomain = dns.name || dns.zone || input.name.includes('.');
    return hasDomain ? { name } : report('name', `${name} has no domain: give spec.dns.name or spec.dns.zone`);
  }
  if (!isWithin(name, zone.name)) return report('name', `${name} is not in the zone ${zone.name} (${zone.id})`);

  await tryCheck(findings, `that the name ${name} is free`, async () => {
    const records = await addressRecords(zone.id, name);
    if (records[0] && !records.some((record) => isOurs(input, record))) {
      report('name', `zone ${zone.id} already has the ${describeRecord(records[0])}. Delete it or choose another name`);
    }
  });
  return { name, zoneId: zone.id, private: zone.private };
}

/** A zone stays on the list when the add-on or the cluster's name leaves it, since the records do. */
export function externalDnsZonesOf({ spec, resolved }: PreflightInput, zoneId: string | undefined): string[] {
  const given = zoneId && usesEntry(spec, EXTERNAL_DNS_ADDON) ? [zoneId] : [];
  return [...new Set([...(resolved?.externalDnsZones ?? []), ...given])];
}
