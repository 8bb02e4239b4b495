import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

// `make lint-js` runs this from the repository's root, over all of its JavaScript.
export default defineConfig(js.configs.recommended, {
  files: ["**/*.ts", "**/*.js"],
  extends: [ts.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    // The SDKs declare their plain option objects as classes.
    "@typescript-eslint/no-unsafe-class-instance-assignment": "off",
    // tsc checks this, and knows Node's globals.
    "no-undef": "off",
  },
});
