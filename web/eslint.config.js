import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";

// Paths are relative to the top of the checkout, where make runs eslint.
export default [
  js.configs.recommended,
  hooks.configs["recommended-latest"],
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
