// Files named *.long.test.ts and *.vm.test.ts belong to the longer suites, which set SLIPWAY_LONG_TESTS.
const suite = process.env.SLIPWAY_LONG_TESTS;
module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: [{ only: '**/*.long.test.ts', vm: '**/*.vm.test.ts' }[suite] ?? '**/*.test.ts'],
  testPathIgnorePatterns: suite === 'vm' ? [] : [suite ? '\\.vm\\.test\\.ts$' : '\\.(long|vm)\\.test\\.ts$'],
  setupFiles: ['<rootDir>/test/support/environment.js'],
  transform: {
    '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }],
    '\\.(sh|py|yaml)$': '<rootDir>/test/support/text-transform.js',
  },
  // Most tests wait more than they compute, so two cores carry two files at once.
  maxWorkers: Math.min(4, Math.max(2, require('node:os').availableParallelism() - 1)),
  testTimeout: 120_000,
};
