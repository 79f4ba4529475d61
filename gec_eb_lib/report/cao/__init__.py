"""The tables, figures and claims of Cao, Yang and Ng (2023), named as the paper names them."""
