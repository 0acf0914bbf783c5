// Python modules that change moto before it serves, by module name. They are imported in this order.

import cloudformation from './python/cloudformation.py';
import customResources from './python/custom_resources.py';
import ec2Records from './python/ec2_records.py';
import elbRecords from './python/elb_records.py';
import iamRecords from './python/iam_records.py';
import kmsKeys from './python/kms_keys.py';
import route53Records from './python/route53_records.py';
import s3Checksums from './python/s3_checksums.py';
import securityRules from './python/security_rules.py';
import speed from './python/speed.py';
import stepFunctions from './python/step_functions.py';
import stepFunctionsErrors from './python/step_functions_errors.py';
import vpcEndpoints from './python/vpc_endpoints.py';

/** For every moto. A rule at the endpoint is the first choice; a patch is for what only moto's insides can mend. */
export const PATCHES: Record<string, string> = {
  ec2_records: ec2Records,
  elb_records: elbRecords,
  iam_records: iamRecords,
  kms_keys: kmsKeys,
  route53_records: route53Records,
  s3_checksums: s3Checksums,
  security_rules: securityRules,
  speed,
  vpc_endpoints: vpcEndpoints,
};

/** Only for a moto that runs the stack, because they are slow to load. */
export const STACK_PATCHES: Record<string, string> = {
  cloudformation,
  custom_resources: customResources,
  step_functions: stepFunctions,
  step_functions_errors: stepFunctionsErrors,
};
