import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

const boundaries = (...extra) => [
  'error',
  {
    depConstraints: [
      { sourceTag: 'lib', onlyDependOnLibsWithTags: ['lib', ...extra] },
      { sourceTag: 'service', onlyDependOnLibsWithTags: ['lib', ...extra] },
      { sourceTag: 'cli', onlyDependOnLibsWithTags: ['lib', 'service', ...extra] },
      { sourceTag: 'testing', onlyDependOnLibsWithTags: ['lib', 'testing'] },
    ],
    // Tests of a library use the test kit, which uses libraries.
    ignoredCircularDependencies: [['*', '@fleetmeter/testing']],
    checkDynamicDependenciesExceptions: ['@fleetmeter/.*'],
  },
];

export default defineConfig(
  { ignores: ['**/dist', '.cache', '.nx', '**/fixtures'] },
  { files: ['**/*.{js,mjs}', '**/*.test.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['**/*.test.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  {
    // The SDK deprecates the dashboard model that Grafana's file provisioning and HTTP API take.
    files: ['libs/dashboards/**/*.ts'],
    ignores: ['**/*.test.ts'],
    rules: { '@typescript-eslint/no-deprecated': ['error', { allow: ['Dashboard', 'DashboardBuilder'] }] },
  },
  {
    files: ['{libs,services}/**/*.{ts,tsx}'],
    plugins: { '@nx': nx },
    rules: { '@nx/enforce-module-boundaries': boundaries() },
  },
  { files: ['{libs,services}/**/*.test.ts'], rules: { '@nx/enforce-module-boundaries': boundaries('testing') } },
);
