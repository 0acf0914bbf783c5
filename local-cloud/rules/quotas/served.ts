// Source: SDK GetServiceQuota, ListServiceQuotas.
import { AwsError, jsonReply } from '../../endpoint/reply';
import type { RuleSet } from '../../endpoint/rule';
import { limitOf, QUOTAS, type Quota } from './limits';

export const servedQuotas: RuleSet = (context) => {
  const viewOf = (quota: Quota): object => ({
    ServiceCode: quota.service,
    QuotaCode: quota.code,
    QuotaName: quota.title,
    Value: limitOf(context, quota),
    Unit: 'None',
    Adjustable: true,
    GlobalQuota: false,
  });
  const quotasOf = (service: unknown): Quota[] => Object.values(QUOTAS).filter((quota) => quota.service === service);
  return [
    {
      service: 'servicequotas',
      actions: ['GetServiceQuota', 'GetAWSDefaultServiceQuota'],
      async handle({ json }) {
        const quota = quotasOf(json.ServiceCode).find(({ code }) => code === json.QuotaCode);
        if (!quota) throw new AwsError('NoSuchResourceException', `The local cloud has no quota ${json.QuotaCode}.`);
        return jsonReply({ Quota: viewOf(quota) });
      },
    },
    {
      service: 'servicequotas',
      actions: ['ListServiceQuotas', 'ListAWSDefaultServiceQuotas'],
      handle: async ({ json }) => jsonReply({ Quotas: quotasOf(json.ServiceCode).map(viewOf) }),
    },
  ];
};
